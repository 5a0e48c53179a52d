"""What people read: tables, pages and plots."""
