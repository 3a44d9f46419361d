//! Redis subscriptions that survive reconnects and report every gap.
