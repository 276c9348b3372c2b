"""The editor: one task at a time, refitted after every drag, and saved as a sheet's verdicts are.

    open -> (drag -> refit)* -> browser's outbox -> tile in the ledger -> sheet/writing.py -> Label Studio

Each message has a step number, so one that comes late or twice changes nothing. Saved work is judged against
`loop.corrections.baseline`, since refits move points that nobody placed. A conflict is a review or a flag
that came after the opening. With none, the save overrules the task's earlier annotations, and names them in
its regions' `meta` for a ledger that is rebuilt. It is a new annotation, since Label Studio would credit an
update to our token's owner.
"""
