"""JUnit XML, which CI systems show as test results."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from probvaa._util.errors import printable

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


class TestCase(NamedTuple):
    name: str
    outcome: Literal["failure", "error", "skipped"] | None = None
    """None if it passed."""
    message: str = ""
    detail: str = ""


def junit_xml(suites: Mapping[str, Iterable[TestCase]]) -> str:
    """XML cannot hold control characters, even escaped, so they are written as their codes."""
    root = ElementTree.Element("testsuites", name="probvaa")
    for title, cases in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", name=printable(title))
        for case in cases:
            names = {"classname": printable(title), "name": printable(case.name)}
            element = ElementTree.SubElement(suite, "testcase", names)
            message = {"message": printable(case.message)} if case.outcome else {}
            outcome = ElementTree.SubElement(element, case.outcome or "system-out", message)
            outcome.text = printable(case.detail) or None
    for element in (root, *root):
        for total, tag in _TOTALS.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return str(ElementTree.tostring(root, "us-ascii", xml_declaration=True).decode())
