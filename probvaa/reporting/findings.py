"""A gate's findings in words, and as JUnit test cases."""

from collections.abc import Mapping
from xml.etree import ElementTree

from probvaa.gating.gate import Finding
from probvaa.gating.paired import ISSUE, RELIABLE_SHARE
from probvaa.gating.reversals import REVERSED_SHARE
from probvaa.reporting.text import UNDEFINED, printable, spoken

Findings = Mapping[str, Finding]


def figure_name(figure: str) -> str:
    return "statements reversed" if figure == REVERSED_SHARE else spoken(figure.removeprefix(ISSUE))


def amount(figure: str, value: float | None, sign: bool = True) -> str:
    """Return a figure with one more digit than a score has, as a tolerance is only 0.05."""
    if value is None:
        return UNDEFINED
    return format(value, f"{'+' * sign}z{'.1%' if is_share(figure) else '.3f'}")


def is_share(figure: str) -> bool:
    return figure in (RELIABLE_SHARE, REVERSED_SHARE)


def interval(figure: str, finding: Finding) -> str:
    return f"{amount(figure, finding.low)} to {amount(figure, finding.high)}"


def in_short(findings: Findings) -> str:
    """Return the kinds of drift in a few words, such as `less reliable, moved left`."""
    kinds = [f.drift for name, f in findings.items() if f.drift and not name.startswith(ISSUE)]
    issues = [f.drift for name, f in findings.items() if f.drift and name.startswith(ISSUE)]
    words = ["left-right faded" if kind == "faded" else str(kind) for kind in kinds]
    faded = issues.count("faded")
    counts = {"moved": len(issues) - faded, "faded": faded}
    words += [f"{counted(n, 'issue')} {verb}" for verb, n in counts.items() if n]
    return ", ".join(words) or "no drift"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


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
                f"change {amount(figure, finding.change)} ({interval(figure, finding)}), "
                f"tolerance {amount(figure, finding.tolerance, sign=False)}, "
                f"smallest detectable {amount(figure, finding.detectable, sign=False)}"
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
