# Inputs and settings of the rules for gene sets. No fit depends on any of them.


def gene_set_files(analysis):
    return [analysis.gene_set_file] if analysis.gene_set_file else []


@of_analysis
def gene_set_input(analysis, _):
    return by_content(gene_set_files(analysis))


@of_analysis
def gene_set_checksum(analysis, _):
    return checksums_of(gene_set_files(analysis))


@of_analysis
def gene_set_models(analysis, _):
    return work(rules.fit.output.model, analysis, model=analysis.gene_set_models)
