"""What calls cost: the ledger that follows the log, and the budgets that are held against it."""
