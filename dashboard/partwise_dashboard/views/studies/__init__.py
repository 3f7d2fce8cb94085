"""The Studies page, and what participants see."""
