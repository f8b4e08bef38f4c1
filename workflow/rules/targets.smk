# Named targets. Those that are no analysis build their part of each analysis in `run`.

PARTS = {
    "data": lambda a: work(rules.cohort_tables.output, a),
    "models": models_of,
    "tables": tables_of,
    "figures": figures_of,
    "reports": lambda a: work(rules.report.output.page, a),
}

for part, files_of in PARTS.items():

    rule:
        name:
            part
        input:
            for_run(files_of),


# An analysis that is named like a rule is reached through `run`, or by its files.
taken = {"default", *(item.name for item in workflow.rules)}
for name in plan.config["analyses"]:
    if name not in taken:

        rule:
            name:
                name
            input:
                expand(rules.gate.output, analysis=name),
