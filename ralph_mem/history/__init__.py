"""What commits did to memories."""
