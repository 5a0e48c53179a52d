"""The files and the page of a bogie inspection."""
