//! The state folder: the store, the control socket, and a note of who holds them.

use std::fs::{DirBuilder, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use jiff::Timestamp;
use tokio::net::{UnixListener, UnixStream};

use super::Vault;
use super::backup::OwnBackups;
use crate::config::BackupSettings;
use crate::store::{Store, StoreError, Written};

const STORE: &str = "ishu.redb";
const SOCKET: &str = "control.sock";
const HOLDER: &str = "holder";
/// Marks a store that `ishu run` has not started on yet.
const NEW: &str = "new";
/// A socket's address has room for about this many bytes.
const LONGEST_SOCKET_PATH: usize = 100;

#[derive(Clone)]
pub struct StateFolder(pub PathBuf);

impl StateFolder {
    pub fn has_store(&self) -> bool {
        let found = self.0.join(STORE).metadata();
        found.is_ok_and(|file| file.len() > 0)
    }

    pub fn create(&self) -> anyhow::Result<()> {
        let created = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.0);
        let mut entries = created
            .and_then(|()| self.0.read_dir())
            .with_context(|| self.trouble())?;
        // An empty folder was made for Ishu. A volume's own may belong to someone else, and stay open.
        if entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == "lost+found")) {
            let _ = std::fs::set_permissions(&self.0, Permissions::from_mode(0o700));
        }
        Ok(())
    }

    pub fn is_new(&self) -> bool {
        self.0.join(NEW).exists()
    }

    pub fn mark_as_begun(&self) -> io::Result<()> {
        match std::fs::remove_file(self.0.join(NEW)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| File::open(&self.0)?.sync_all()),
        }
    }

    /// Where backups go if the config names no place.
    pub fn own_backups(&self) -> BackupSettings {
        BackupSettings {
            folder: self.0.join("backups"),
            restore: false,
            ..BackupSettings::default()
        }
    }

    /// Puts a backup in the store's place, and says where the store that was there has gone.
    pub async fn restore(&self, backup: File, from: &Vault) -> anyhow::Result<Option<PathBuf>> {
        let path = self.0.join(STORE);
        // Held until the end, so that nothing starts on it. A damaged one cannot be, nor need be.
        let held = match self.has_store().then(|| Store::open(&path)) {
            Some(Err(StoreError::Held)) => {
                bail!("the store is held by {}; stop that first", self.holder())
            }
            opened => opened.and_then(Result::ok),
        };
        // A migration leaves a copy beside it.
        let scratch = tempfile::tempdir_in(&self.0)?;
        let draft = tempfile::NamedTempFile::new_in(&scratch)?;
        let beside = OwnBackups::of(from.backups().await.unwrap_or_default());
        let origin = Written::of(&from.address_of(""), &beside)?;
        Store::restore(backup, origin, draft.path()).await?;
        // After `sudo ishu restore`, the service has to be able to open it.
        if rustix::process::geteuid().is_root() {
            let folder = self.0.metadata()?;
            std::os::unix::fs::chown(draft.path(), Some(folder.uid()), Some(folder.gid()))?;
        }
        let name = Timestamp::now().strftime("ishu.replaced-%Y%m%dT%H%M%S%.3fZ.redb");
        let replaced = self.has_store().then(|| self.0.join(name.to_string()));
        if let Some(replaced) = &replaced {
            std::fs::rename(&path, replaced)?;
        }
        draft.persist(&path)?;
        File::open(&self.0)?.sync_all()?;
        self.mark_as_begun()?;
        if let Some(store) = held {
            store.close().await;
        }
        Ok(replaced)
    }

    fn trouble(&self) -> String {
        format!(
            "cannot use the state folder {} (see --state)",
            self.0.display()
        )
    }

    /// Opens the store for the subcommand `purpose`, or gives nothing while another process has it.
    pub fn hold(&self, purpose: &str) -> anyhow::Result<Option<Store>> {
        self.create()?;
        if !self.has_store() {
            File::create(self.0.join(NEW)).with_context(|| self.trouble())?;
        }
        let store = match Store::open(&self.0.join(STORE)) {
            Err(StoreError::Held) => return Ok(None),
            Err(StoreError::Failed(cause)) if self.has_store() => bail!(
                "cannot open {}: {cause}; if it is damaged, `ishu restore` puts the newest backup \
                 in its place",
                self.0.join(STORE).display()
            ),
            opened => opened.with_context(|| self.trouble())?,
        };
        let host = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .into_owned();
        let (process, now) = (std::process::id(), Timestamp::now());
        let holder = format!("`ishu {purpose}` (process {process} on {host}, since {now:.0})");
        // A full disk must not stop Ishu from reading what it has.
        let _ = std::fs::write(self.0.join(HOLDER), holder);
        Ok(Some(store))
    }

    pub fn holder(&self) -> String {
        std::fs::read_to_string(self.0.join(HOLDER))
            .unwrap_or_else(|_| "another process".to_owned())
    }

    /// Only the holder of the store may listen, so any socket that is there is stale.
    pub fn listen(&self) -> io::Result<UnixListener> {
        // Others cannot enter this folder, so the socket is never open to them, even for an instant.
        let private = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(&self.0)?;
        let (_folder, address) = socket_address(private.path())?;
        let listener = UnixListener::bind(&address)?;
        std::fs::set_permissions(&address, Permissions::from_mode(0o600))?;
        std::fs::rename(address, self.0.join(SOCKET))?;
        Ok(listener)
    }

    pub fn stop_listening(&self) {
        let _ = std::fs::remove_file(self.0.join(SOCKET));
    }

    pub async fn connect(&self) -> io::Result<UnixStream> {
        let (_folder, address) = socket_address(&self.0)?;
        UnixStream::connect(address).await
    }
}

/// A long path is reached through its open folder, which has to outlive the address.
fn socket_address(folder: &Path) -> io::Result<(File, PathBuf)> {
    let (open, mut address) = (File::open(folder)?, folder.join(SOCKET));
    if address.as_os_str().len() > LONGEST_SOCKET_PATH {
        address = format!("/proc/self/fd/{}/{SOCKET}", open.as_raw_fd()).into();
    }
    Ok((open, address))
}
