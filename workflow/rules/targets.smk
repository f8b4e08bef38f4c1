# Named targets. Those that are no analysis build their part of each analysis in `run`.

PARTS = {
    "data": data_tables_of,
    "models": models_of,
    "tables": tables_of,
    "figures": figures_of,
    "reports": report_of,
}

for part, files_of in PARTS.items():

    rule:
        name:
            part
        input:
            for_run(files_of),


# An analysis that is named like a rule is reached through `run`, or by its files.
taken = {"default", *(item.name for item in workflow.rules)}
for name in plan.config.analyses:
    if name not in taken:

        rule:
            name:
                name
            input:
                expand(rules.gate.output, analysis=name),
