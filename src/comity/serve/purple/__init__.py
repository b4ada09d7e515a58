"""The purple agent: any of our players behind the five A2A tasks."""
