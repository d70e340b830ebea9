"""The stages from rule text to a ground program. They run in the process of `grounder`."""
