"""What only version-1 recipes use. It keeps working, and gains nothing new."""
