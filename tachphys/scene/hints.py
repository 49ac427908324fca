"""Names the cause when what someone typed is not valid TOML, or not a number."""

import re

_STRING = re.compile(r"""\"(?:[^"\\]|\\.)*"|'[^']*'""")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_VALUE = r"[=\[,]\s*"
"""What comes before a value."""
_VALUE_END = r"\s*(?:[,\]}]|$)"
_NO_UNIT = "Numbers are in SI units, and angles in degrees."

# The first that matches is taken. Each is searched for in a line whose strings are emptied and whose comment is gone.
_SLIPS = [
    (r"[“”‘’„]", "Replace the curly quotes in {line} with straight ones."),
    (r"[\u00a0\u202f]", "Replace the no-break space in {line} with a plain one."),
    (r"[−–—]\s*[\d.]", "Replace the dash in {line} with a plain minus sign, -."),
    (r"""(?<!")"(?!")|'""", "Close the quotes in {line}."),
    (r"^\[body\]$", "Start each body with [[body]], in double brackets."),
    (r"^(?://|;|%|/\*)|\s(?://|/\*)", "Start the comment in {line} with #."),
    (r"(?:^|[{,])\s*[\w\"-]+\s*:", "Put = instead of : between the key and its value in {line}."),
    (r"=\s*[-+]?[1-9]\d{0,2}(?:,\d{3})+(?!\d)", "Use a point for decimals in {line}, and no comma between thousands."),
    (r"=\s*([-+]?\d+),(\d[\deE+-]*)", "Use a point for decimals, not a comma: write {0}.{1} in {line}."),
    (_VALUE + r"([-+]?)(\.\d[\deE+-]*)", "A number needs a digit before its point: write {0}0{1} in {line}."),
    (_VALUE + r"([-+]?\d+\.)(?!\d)([eE][-+]?\d+)?", "A number needs a digit after its point: write {0}0{1} in {line}."),
    (_VALUE + r"([-+]?)0+(\d[\d.]*)", "A number cannot start with a spare zero: write {0}{1} in {line}."),
    (_VALUE + r"([-+]?)(?!inf\b)(?i:inf|infinity|infinite|∞)" + _VALUE_END, "Write {0}inf, in lower case, in {line}."),
    (
        _VALUE + r"(?!true|false)(?i:true|false|yes|no|on|off)" + _VALUE_END,
        "Write true or false, in lower case, in {line}.",
    ),
    (
        _VALUE + rf"(?:[-+]?(?:pi\b|sqrt)|{_NUMBER}\s*(?:[*/^×·+-]|x(?=\s*\d))\s*[\w(*.-])",
        "Arithmetic is not worked out. Write the result in {line}, such as 0.25 or 2e5.",
    ),
    (
        _VALUE + rf"(?>{_NUMBER})\s*((?:[^\W\d_]|[°%])[^\s,\]}}]*)",
        "Leave out the unit {0} in {line}. " + _NO_UNIT,
    ),
    (r"=\s*\(", "Put the list in {line} in square brackets."),
    (r"\[[^\]]*[\d.](?:\s*;\s*|\s+)[-+]?\d", "Put commas between the numbers in {line}."),
    (r"=\s*[-+]?\d{1,3}(?: \d{3})+" + _VALUE_END, "Leave out the spaces between thousands in {line}."),
    (rf"^[^{{]*=\s*{_NUMBER}[,\s]+{_NUMBER}", "Put the list in {line} in square brackets, with commas."),
    (r";$", "Leave out the semicolon in {line}."),
    (r"=\s*(?!(?:true|false|inf|nan)\b)([^\W\d][^,}]*?)\s*(?:[,}]|$)", 'Text goes in quotes: write "{0}" in {line}.'),
    (r"=$", "Give the key in {line} a value, or remove it."),
]


def toml_hint(text: str, reason: str) -> str:
    """`reason` is tomllib's complaint about `text`, which ends in a line feed."""
    number = reason.partition("(at line ")[2].partition(",")[0]
    if not number.isdigit():
        return "Check that every bracket and quote is closed."
    line = text.split("\n")[int(number) - 1].strip(" \t")[:1000]
    quoted = repr(line[:80]).replace("\\\\", "\\")
    bare = _STRING.sub('""', line).partition("#")[0].strip(" \t")
    if "\\" in bare or ("\\" in line and re.search("Unescaped|hex|Unicode", reason)):
        return backslash_hint(quoted)
    for pattern, hint in _SLIPS:
        if match := re.search(pattern, bare):
            return hint.format(*match.groups(""), line=quoted)
    if "overwrite" in reason or "twice" in reason:
        return f"{quoted} sets what is set already. Remove one of the two, or start a new body with [[body]]."
    if "inline table" in reason or bare.endswith("{") or (bare.count("{") > bare.count("}")):
        return f"A table in braces stays on one line, with commas between its keys. Correct {quoted}."
    return f"Correct the line {quoted}."


def backslash_hint(where: str) -> str:
    return f"Write paths with / in {where}: between double quotes, a backslash starts an escape."


def number_hint(text: str) -> str:
    """A space and a sentence on why `text` is not a number, or nothing."""
    if re.fullmatch(r"\s*[-+]?\d+,\d+([eE][-+]?\d+)?\s*", text):
        return " Use a point for decimals, not a comma."
    if re.fullmatch(rf"\s*(?>{_NUMBER})\s*(?:[^\W\d_]|[°%])\S*\s*", text):
        return f" Leave out the unit. {_NO_UNIT}"
    return ""
