"""Selectors and tolerations as people read and write them."""

from nodeward_api.pool import Expression, Operator
from nodeward_cli.scheduling.model import Labels, Selector
from nodeward_operator.policy import NAME_FIELD, Taint


def expression_text(expression: Expression) -> str:
    """The expression in the syntax of `kubectl get -l`."""
    key, values = expression.key.strip(), expression.values
    match expression.operator:
        case Operator.EXISTS:
            return key
        case Operator.DOES_NOT_EXIST:
            return f"!{key}"
        case Operator.IN | Operator.NOT_IN if len(values) != 1:
            return f"{key} {expression.operator.lower()} ({','.join(values)})"
    sign = {Operator.IN: "=", Operator.NOT_IN: "!=", Operator.GT: ">"}.get(expression.operator, "<")
    return f"{key}{sign}{','.join(values)}"


def selector_text(selector: Selector) -> str:
    if selector is None:
        return "no pod (labelSelector is missing)"
    return f"pods with {','.join(map(expression_text, selector))}" if selector else "any pod"


def label_found(key: str, labels: Labels) -> str:
    if key == NAME_FIELD:
        return "has another name"
    return f"has {key}={labels[key]}" if key in labels else f"has no {key}"


def toleration_for(taint: Taint) -> str:
    """The toleration for this taint, as YAML to paste into `tolerations`."""
    test = f'value: "{taint.value}"' if taint.value else "operator: Exists"
    return f"{{key: {taint.key}, {test}, effect: {taint.effect}}}"
