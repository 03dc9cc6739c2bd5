from forensics.cli import formats, options


def command(output: options.OptionalOutput = None, out: options.Out = None) -> None:
    """List the operators and other programs that are known, and check your own entries.

    An entry says how a program is recognised, what it restores, and how to pause it. Yours are read
    from --catalog, and from ~/.config/forensics/catalog. docs/reference/catalog.md has an example.

    \b
    Examples:
      forensics catalog
      forensics catalog --catalog my-operator.yaml
      forensics schema catalog-entry
    """
    from forensics.api.catalog import catalog
    from forensics.cli.output import emit
    from forensics.render.catalog import write_catalog

    emit(catalog(), formats.chosen(output, out, options.TextOrJson.TEXT), out, write_catalog)
