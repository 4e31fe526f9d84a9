def content_of(table):
    """Everything in a checked table that an analysis can see, in a form that == compares."""
    splits = {
        name: (p.classes, p.logits.tolist(), p.labels.tolist(), p.subtypes.tolist())
        for name, p in table.splits.items()
    }
    return table.kind, table.subtype_names, splits
