"""Results that leave Meanwhile: `outbox` queues, `delivery` claims and retries, `sending` sends."""
