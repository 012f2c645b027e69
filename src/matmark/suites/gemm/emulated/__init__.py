"""Double and single products from narrow tensor cores."""
