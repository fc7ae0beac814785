"""Question types, their validation and scoring, and their form fields."""
