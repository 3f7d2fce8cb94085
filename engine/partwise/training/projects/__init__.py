"""Training from the dashboard: the photos that a user has gathered, and the run on them. Only `worker` needs torch.

Both live in files under the user's folder, so they outlast a page, a visit and the server.
"""
