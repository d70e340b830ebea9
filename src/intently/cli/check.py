"""`intently check`: what is wrong or suspect in a rule book."""

from typer import Exit

from intently.cli.infer import ConstOption, RulesArgument, constants


def check(rules: RulesArgument, const: ConstOption = None) -> None:
    """Look for mistakes in a rule book, and report the size of its circuit."""
    from intently.api.check import check_rules

    report = check_rules(rules, constants(const))
    print(report)
    if not report.satisfiable:
        raise Exit(1)
