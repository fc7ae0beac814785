"""HTTP views. They parse requests and render responses, and leave the domain logic to lower layers."""
