"""Bodies of scripts at the stated limits and past them."""

from bbdsl.limits import NESTING


def nested(opening, inner, closing, depth):
    return opening * depth + inner + closing * depth


def functions(count, form, first="a + 1"):
    later = (f"fn f{i + 1}(a) = {form.replace('f', f'f{i}')}" for i in range(count))
    return "\n".join([f"fn f0(a) = {first}", *later, ""])


def _type_mixing(count):
    names = [f"a{i}" for i in range(count)]
    lines = [f"fn f0({', '.join(names)}) = 1"]
    for i in range(count):
        wrapped = [f"[{name}]" if name == names[i] else name for name in names]
        lines.append(
            f"fn f{i + 1}({', '.join(names)}) = f{i}({', '.join(names)}) + f{i}({', '.join(wrapped)})"
        )
    return "\n".join([*lines, f"var k = 1\nlet b = f{count}({', '.join('k' * count)})"])


PAST_A_LIMIT = {
    "tower": "let a = 9^9^9",
    "long number": "let a = " + "9" * 5_000,
    "squares": "let a0 = 10\n" + "".join(f"let a{i + 1} = a{i} * a{i}\n" for i in range(40)),
    "brackets": "let a = " + nested("(", "1", ")", 10_000),
    "open brackets": "let a = " + "[" * 900_000,
    "blocks": nested("if true {\n", "", "}\n", 10_000),
    "signs": "let a = " + "-" * 10_000 + "1",
    "powers": "let a = " + "1^" * 10_000 + "1",
    "indices": "let a = n" + "[0]" * 10_000,
    "range": "let a = range(10^12)",
    "many ranges": "".join(f"let a{i} = len(range(2_000_000))\n" for i in range(500)),
    "repeat": "repeat 10^15 {}",
    "nested repeats": "repeat 10^5 {\nrepeat 10^5 {}\n}",
    "comprehensions": "let a = [[i + j for j in range(10^5)] for i in range(10^5)]",
    "long comprehension": f"let a = [{' + '.join('i' * 2_000)} for i in range(10^6)]",
    "slow function": "let a = [binomial_cdf(i, 10^6, 0.5) for i in range(10^6)]",
    "list of long ints": "let a = range(10^6)^4000",
    "comprehension of long ints": "let a = [3^(60_000 + i % 2) for i in range(10^6)]",
    "list of fractions": "let a = range(400_000) / 7",
    "doubling list": "let a0 = [1]\n" + "".join(f"let a{i + 1} = concat(a{i}, a{i})\n" for i in range(60)),
    "shared lists": "let a0 = [0.5]\n" + "".join(f"let a{i + 1} = [a{i}, a{i}]\n" for i in range(60)),
    "repeated list": "param a = range(10^5)\nlet b = append([a for i in range(10^5)], [0.5])",
    "doubling functions": functions(50, "f(a) + f(a)") + "let b = f50(1)",
    "deep functions": functions(1_000, "f(a)") + "var k = 1\nlet b = f1000(k)",
    "functions of many types": _type_mixing(30),
    "deep chains": "var k = 1\n" + nested("if k == 0 {} else " * 15 + "if k == 1 {\n", "", "}\n", 40),
    "size": "# padding\n" * 200_000,
}

WITHIN_THE_LIMITS = {
    "sum": "var k = 1\nlet a = " + " + ".join("k" * 2_000),
    "constant sum": "let a = " + " + ".join(["0.1"] * 2_000),
    "or": "var k = 1\nlet a = " + " or ".join(f"k == {i}" for i in range(2_000)),
    "else if": "var k = 1\n" + " else ".join(f"if k == {i} {{\nk = 0\n}}" for i in range(500)),
    "else if then": "var k = 1\nlet a = " + "".join(f"if k == {i} then {i} else " for i in range(500)) + "0",
    "brackets": "var k = 1\nlet a = " + nested("(k + ", "k", ")", NESTING),
    "calls": "var k = 1\nlet a = " + nested("abs(-", "k", ")", NESTING),
    "lists": "var k = 1\nlet a = " + nested("[", "k", "]", NESTING),
    "comprehensions": "var k = [1]\nlet a = " + nested("[i for i in ", "k", "]", NESTING),
    "conditionals": "var k = 1\nlet a = " + nested("(if k > 0 then ", "k", " else 0)", NESTING - 1),
    "blocks": "var k = 1\n" + nested("if k > 0 {\n", "k += 1\n", "}\n", NESTING),
    "loops": "var k = 1\n" + nested("for i in [k] {\n", "k += 1\n", "}\n", NESTING - 1),
    "rounds": "let a = "
    + nested("round { seed = 0, eval = labeled[0], data = ", "labeled[1:3]", " }.data", NESTING - 1),
    "functions": functions(120, "f(a)") + "var k = 1\nlet b = f120(k) + f120(1)",
    "functions in blocks": functions(60, "f(a)")
    + "var k = 1\n"
    + nested("if k > 0 {\n", "k = f60(k)\n", "}\n", 60),
}
