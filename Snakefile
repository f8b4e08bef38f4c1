include: "workflow/Snakefile"


# An included file's first rule is not the default target, so this file needs one of its own.
rule default:
    default_target: True
    input:
        rules.all.input,
