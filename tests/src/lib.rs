//! Test servers, fault fixtures and the integration suite.
