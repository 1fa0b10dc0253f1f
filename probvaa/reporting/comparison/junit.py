"""Findings as JUnit XML."""

from collections.abc import Mapping
from xml.etree import ElementTree

from probvaa.errors import printable
from probvaa.reporting.comparison.findings import Findings, amount, change_cell


def junit(suites: Mapping[str, Findings | str]) -> str:
    """Return JUnit XML in which a figure is a test case. A suite that is a string is an error."""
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
            detail = (
                f"change {change_cell(figure, finding.change, finding.low, finding.high)}, "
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
