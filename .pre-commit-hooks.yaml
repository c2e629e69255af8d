- id: bbdsl-check
  name: bbdsl check
  description: Check that each .bbt script is proved.
  entry: bbdsl check
  language: python
  files: \.bbt$
- id: bbdsl-fmt
  name: bbdsl fmt
  description: Rewrite each .bbt script in the one layout.
  entry: bbdsl fmt
  language: python
  files: \.bbt$
