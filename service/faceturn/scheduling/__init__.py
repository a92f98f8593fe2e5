"""Jobs, budgets and spare cores."""
