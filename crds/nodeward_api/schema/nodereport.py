"""The NodeReport CRD. Fact and check names are open, so that agents and operator can differ."""

from nodeward_api.checks import Harm, Remedy, Status
from nodeward_api.report import (
    MAX_CHECKS,
    MAX_COUNTS,
    MAX_FACTS,
    MAX_FINDINGS,
    MAX_GPUS,
    MAX_HOLDERS,
    MAX_ITEMS,
    MAX_KERNEL_LINES,
    MAX_MESSAGE,
    MAX_NAME,
    MAX_POD_NAME,
    MAX_TEXT,
)
from nodeward_api.schema.parts import (
    Schema,
    array,
    boolean,
    choice,
    column,
    crd,
    fields,
    integer,
    mapping,
    text,
)


def _facts() -> Schema:
    value = {
        "description": "Text, a whole number, a boolean, or a list of text.",
        "x-kubernetes-preserve-unknown-fields": True,
        "maxLength": MAX_TEXT,
        "maxItems": MAX_ITEMS,
        "items": text("One item.", MAX_NAME),
        "maxProperties": 0,
    }
    return mapping("The facts by name. One that could not be read is absent.", MAX_FACTS, value)


def _gpu() -> Schema:
    return fields(
        "One GPU. What the driver did not tell is absent.",
        {
            "address": text("Its PCI address.", MAX_TEXT),
            "vendor": text("Its maker.", MAX_TEXT),
            "driver": text("The kernel driver that is bound to it.", MAX_TEXT),
            "uuid": text("Its UUID.", MAX_TEXT),
            "product": text("Its model.", MAX_TEXT),
            "memory": text("Its memory, as a quantity.", MAX_TEXT),
            "migDevices": integer("Its MIG devices, in MIG mode only.", minimum=0, maximum=1024),
            "problem": text("What is wrong with it.", MAX_TEXT),
            "serial": text("The board's serial number.", MAX_TEXT),
            "vbios": text("Its VBIOS version.", MAX_TEXT),
            "pcieWidth": integer(
                "Lanes of the narrowest PCIe link between it and the CPU.", minimum=1, maximum=32
            ),
            "pcieIdle": boolean("True while that link saves power, and may be wider under load."),
            "partitions": integer(
                "The devices that an AMD card is split into.", minimum=1, maximum=1024
            ),
            "counters": mapping(
                "Its driver's counts of memory errors and repairs, while a check blames it.",
                MAX_COUNTS,
                integer("A count, or 1 for a flag that is set.", minimum=0),
            ),
            "pods": array(
                "The pods that hold it, while a check blames a GPU. Absent: not known.",
                MAX_HOLDERS,
                text("A pod, as namespace/name.", MAX_POD_NAME),
            ),
        },
    )


def _check() -> Schema:
    findings = array(
        "Where it fails for several reasons, one failure for each, the worst first.",
        MAX_FINDINGS,
        _verdict(),
    )
    return _verdict(findings=findings)


def _verdict(**more: Schema) -> Schema:
    device = fields(
        "One GPU.",
        {"uuid": text("Its UUID.", MAX_TEXT), "address": text("Its PCI address.", MAX_TEXT)},
    )
    return fields(
        "One verdict.",
        {
            "name": text("The check.", MAX_NAME),
            "status": choice("Skipped never blocks. Unknown blocks admission only.", Status),
            "reason": text("Why, in one word.", MAX_NAME),
            "message": text("What was found, and where.", MAX_MESSAGE),
            "hint": text("What to do.", MAX_MESSAGE),
            "devices": array("The GPUs at fault. Absent: the whole node.", MAX_GPUS, device),
            "harm": text(f"What a failure does to pods. One of {', '.join(Harm)}.", MAX_NAME),
            "closeOnly": boolean("True where harm is Risk. Absent otherwise."),
            "remedy": text(f"One of {', '.join(Remedy)}. Absent: a person must look.", MAX_NAME),
            "run": text(
                "Names the run behind a cached result. Absent: the check ran for this report.",
                MAX_NAME,
            ),
            "kernelLines": array(
                "The kernel's own words about the failure.",
                MAX_KERNEL_LINES,
                text("A line.", MAX_TEXT),
            ),
            **more,
        },
        required=["name", "status"],
    )


def nodereport_crd() -> Schema:
    status = fields(
        "What the agent found.",
        {
            "bootID": text("The boot that this report is about.", MAX_NAME),
            "time": text("The node's clock, which the operator ignores.", 40, format="date-time"),
            "facts": _facts(),
            "gpus": array("The GPUs on the bus.", MAX_GPUS, _gpu()),
            "checks": array("The verdicts.", MAX_CHECKS, _check()),
            "remedies": array(
                "The remedies that the agent's config allows.", 8, text("A remedy.", MAX_NAME)
            ),
            "obstacles": mapping(
                "Those of the allowed remedies that cannot work on this host.",
                8,
                text("Why not, and what to change.", MAX_MESSAGE),
            ),
            "counts": mapping(
                "What the operator compares with the node's admission, besides facts.",
                MAX_COUNTS,
                integer("A count of links or of working sensors.", minimum=0),
            ),
            "repair": fields(
                "The last repair request that the agent took up in this boot.",
                {
                    "id": text("The attempt.", MAX_NAME),
                    "result": text("Running, Succeeded, Failed or Refused.", MAX_NAME),
                    "message": text("What happened.", MAX_MESSAGE),
                },
            ),
        },
    )
    root = fields("What the agent found on the node of the same name.", {"status": status})
    columns = [
        column("GPUs", "integer", r".status.facts.gpu\.count"),
        column("Product", "string", r".status.facts.gpu\.product"),
        column("Driver", "string", r".status.facts.gpu\.driverVersion"),
        column("Disk", "string", r".status.facts.disk\.type"),
        column("Failing", "string", '.status.checks[?(@.status=="Fail")].name'),
        column("Probed", "date", ".status.time"),
    ]
    return crd("NodeReport", "nwr", root, columns)
