"""The site builder: it executes the chapters, and renders them with Quarto."""
