//! SQLite, kept off the async threads. Each feature has its queries in its own file.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, Result, Transaction, TransactionBehavior};
use tokio::task::spawn_blocking;

/// Two connections, so that reads go on while a write waits for another instance's.
pub(crate) struct Database {
    reader: Arc<Mutex<Connection>>,
    writer: Arc<Mutex<Connection>>,
}

impl Database {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let writer = Connection::open(path)?;
        writer.busy_timeout(Duration::from_secs(30))?;
        writer.pragma_update(None, "journal_mode", "WAL")?;
        writer.execute_batch(include_str!("schema.sql"))?;
        let reader = Connection::open(path)?;
        Ok(Self { reader: Arc::new(reader.into()), writer: Arc::new(writer.into()) })
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let reader = self.reader.clone();
        Ok(spawn_blocking(move || query(&reader.lock())).await??)
    }

    /// Runs `change` in one transaction, to its end even if the caller is cancelled.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Transaction) -> Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let writer = self.writer.clone();
        let run = move || {
            let mut writer = writer.lock();
            let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let output = change(&transaction)?;
            transaction.commit().map(|()| output)
        };
        Ok(spawn_blocking(run).await??)
    }
}
