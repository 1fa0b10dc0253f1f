"""Findings as JUnit XML."""

from collections.abc import Mapping
from xml.etree import ElementTree

from probvaa.errors import printable
from probvaa.reporting.comparison.findings import Findings, amount, intervals
from probvaa.reporting.text import counted


def suite_of(findings: Findings, why_inconclusive: str | None) -> Findings | str:
    """Return a comparison's suite. An inconclusive one is an error, with no case that passes."""
    return f"Inconclusive. {why_inconclusive}" if why_inconclusive else findings


def junit(suites: Mapping[str, Findings | str]) -> str:
    """Return JUnit XML in which a figure is a test case.

    A suite that is a string is an error: a checkpoint failed, or a comparison was inconclusive.
    """
    root = ElementTree.Element("testsuites", name="probvaa")
    for title, findings in suites.items():
        name = printable(title)  # XML cannot hold control characters, even escaped
        suite = ElementTree.SubElement(root, "testsuite", name=name)
        if isinstance(findings, str):
            case = ElementTree.SubElement(suite, "testcase", classname=name, name="run")
            ElementTree.SubElement(case, "error", message=printable(findings))
            continue
        for figure, finding in findings.items():
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=printable(figure))
            over_statements, on_these = intervals(figure, finding)
            detail = (
                f"change {amount(figure, finding.change, sign=True)} "
                f"(over {counted(finding.statements, 'statement')}, to quote: {over_statements}; "
                f"on these very statements, for the gate: {on_these}), "
                f"tolerance {amount(figure, finding.tolerance)}, "
                f"smallest detectable {amount(figure, finding.detectable)}"
            )
            if finding.drift:
                ElementTree.SubElement(case, "failure", message=finding.drift).text = detail
            else:
                ElementTree.SubElement(case, "system-out").text = detail
    for element in (root, *root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(total, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return str(ElementTree.tostring(root, "us-ascii", xml_declaration=True).decode())
