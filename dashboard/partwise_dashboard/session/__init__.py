"""What belongs to one visitor: their photos, and the view that their address holds."""
