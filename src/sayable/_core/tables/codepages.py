"""Which code page a file that is not Unicode is in."""


def guess_code_page(evidence: bytes, name: str) -> str:
    return "cp1252"
