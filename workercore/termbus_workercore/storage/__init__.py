"""What a worker keeps on disk: logs, records, recordings and journals, and the budgets that bound them."""
