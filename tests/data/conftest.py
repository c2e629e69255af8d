import pytest

from bbdsl.data.files.options import ReadOptions
from bbdsl.data.files.reading import read_table


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", target="y", **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, target=target, options=ReadOptions(**options))

    return read
