"""`plan`: having an agent draft a plan file."""
