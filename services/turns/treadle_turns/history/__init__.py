"""What people look back at: their conversations, the messages in each, and the approvals that wait for them."""
