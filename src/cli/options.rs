//! The options that every subcommand takes, and the config that they name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::anyhow;
use clap::Args;

use crate::app::{Options, StateFolder, logging};
use crate::config::{Inputs, Snapshot};
use crate::gitops::{BootError, Origin, Place, Remote, is_git_url};
use crate::source::{TreeLimits, Variables};
use crate::store::Revision;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The config repository: a directory, which is watched, or a git URL, which is pulled
    #[arg(
        long,
        global = true,
        env = "ISHU_CONFIG",
        default_value = ".",
        value_name = "DIR|GIT_URL",
        hide_env_values = true
    )]
    config: String,
    /// The branch, tag or commit to pull [default: the remote's default branch]
    #[arg(
        long = "ref",
        alias = "branch",
        global = true,
        env = "ISHU_REF",
        value_name = "NAME"
    )]
    reference: Option<String>,
    /// Where the config is in a larger repository
    #[arg(long, global = true, env = "ISHU_SUBFOLDER", value_name = "PATH")]
    subfolder: Option<String>,
    /// The state folder [default: .ishu in a config directory, else ~/.local/state/ishu]
    #[arg(long, global = true, env = "ISHU_STATE", value_name = "DIR")]
    state: Option<PathBuf>,
    /// A profile of ishu.yaml to apply
    #[arg(long, global = true, env = "ISHU_PROFILE", value_name = "NAME")]
    pub profile: Option<String>,
    /// The largest config file
    #[arg(
        long,
        global = true,
        env = "ISHU_MAX_FILE_MIB",
        default_value_t = 8,
        value_name = "MIB",
        hide_short_help = true
    )]
    max_file_mib: u32,
    /// The largest config, all files together
    #[arg(
        long,
        global = true,
        env = "ISHU_MAX_CONFIG_MIB",
        default_value_t = 128,
        value_name = "MIB",
        hide_short_help = true
    )]
    max_config_mib: u32,
}

impl Global {
    /// The default for a git URL.
    pub fn state_of_user() -> PathBuf {
        let base = std::env::var_os("XDG_STATE_HOME")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute());
        let base = base.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        base.map_or(".ishu".into(), |base| base.join("ishu"))
    }

    pub fn state(&self) -> StateFolder {
        StateFolder(match &self.state {
            Some(state) => state.clone(),
            None if is_git_url(&self.config) => {
                // A team that began with this folder keeps its store when it moves to the URL.
                let [here, usual] = [".ishu".into(), Self::state_of_user()].map(StateFolder);
                match here.has_store() && !usual.has_store() {
                    true => here.0,
                    false => usual.0,
                }
            }
            None => Path::new(&self.config).join(".ishu"),
        })
    }

    /// `.env` is found by the config, so it cannot name one.
    pub fn warn_of_unread_config(&self, options: &Options) {
        let named = options.inputs.variables.resolve("ISHU_CONFIG");
        if self.config == "." && named.is_ok_and(|it| it.is_some_and(|config| config != ".")) {
            tracing::warn!("ISHU_CONFIG in `.env` is not read; give it as `--config`");
        }
    }

    /// For a command that starts the engine.
    pub fn options(&self) -> anyhow::Result<Options> {
        let (inputs, state) = (self.inputs()?, self.state());
        let origin = self.origin(state.0.join("clone"));
        // A slip in `--config` must not leave a state folder behind.
        if !state.has_store() && !self.may_have_config() {
            self.snapshot()?;
        }
        Ok(Options {
            origin,
            inputs,
            state,
        })
    }

    /// The config as it is now, with the variables that are set.
    pub fn snapshot(&self) -> anyhow::Result<Snapshot> {
        let (revision, inputs) = self.read()?;
        compile(&revision, &inputs)
    }

    /// The same for a command that needs no variable.
    pub fn offline_snapshot(&self) -> anyhow::Result<Snapshot> {
        let (revision, inputs) = self.read()?;
        compile(&revision, &inputs.offline())
    }

    /// It leaves the state folder alone, since `ishu run` may be using the clone there.
    pub fn read(&self) -> anyhow::Result<(Revision, Inputs)> {
        let inputs = self.inputs()?;
        let scratch = is_git_url(&self.config)
            .then(tempfile::tempdir)
            .transpose()?;
        let cache = scratch.as_ref().map(|scratch| scratch.path().join("clone"));
        let revision = self
            .origin(cache.unwrap_or_default())
            .read(&inputs.variables);
        Ok((revision.map_err(|cause| anyhow!(cause))?, inputs))
    }

    /// False for a directory with no `ishu.yaml`.
    pub fn may_have_config(&self) -> bool {
        self.folder().is_none_or(|it| it.join("ishu.yaml").exists())
    }

    /// Where `ishu.yaml` is, unless the config is pulled.
    pub fn folder(&self) -> Option<PathBuf> {
        let parts = std::iter::once(&*self.config).chain(self.subfolder());
        (!is_git_url(&self.config)).then(|| parts.collect())
    }

    fn subfolder(&self) -> impl Iterator<Item = &str> {
        let parts = self.subfolder.iter().flat_map(|path| path.split('/'));
        parts.filter(|part| !["", "."].contains(part))
    }

    pub fn origin(&self, cache: PathBuf) -> Origin {
        let place = match self.folder() {
            Some(folder) => Place::Directory(folder),
            None => Place::Git(Remote {
                url: self.config.clone(),
                reference: self.reference.clone().filter(|name| !name.is_empty()),
                subfolder: self.subfolder().collect::<Vec<_>>().join("/"),
                cache: Arc::new(cache.into()),
            }),
        };
        let limits = TreeLimits {
            file: u64::from(self.max_file_mib) << 20,
            repository: u64::from(self.max_config_mib) << 20,
        };
        Origin { place, limits }
    }

    /// `.env` is read from beside `ishu.yaml` or, for a git URL, from the current one.
    pub fn inputs(&self) -> anyhow::Result<Inputs> {
        let set = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let mut variables = Variables::new(set);
        let path = self.folder().unwrap_or(".".into()).join(".env");
        variables
            .read_dotenv(&path)
            .map_err(|problem| BootError::Rejected(vec![problem]))?;
        crate::exec::keep_private(variables.files().map(PathBuf::from).chain([path]));
        Ok(Inputs {
            variables,
            sandbox: Some(crate::exec::sandbox_support),
            ..self.bare_inputs()
        })
    }

    /// With nothing of this machine in them.
    pub fn bare_inputs(&self) -> Inputs {
        Inputs {
            profile: self.profile.clone().filter(|name| !name.is_empty()),
            commands: crate::builtins::names().collect(),
            proposal_tools: crate::builtins::proposals::tools(&Default::default()),
            slack_tools: crate::builtins::search::tools(&Default::default()),
            memory_tool: Some(crate::builtins::memory::tool(&Default::default())),
            ..Inputs::default()
        }
    }
}

fn compile(revision: &Revision, inputs: &Inputs) -> anyhow::Result<Snapshot> {
    let snapshot = Snapshot::compile(revision, inputs).map_err(BootError::Rejected)?;
    logging::mask_with(&snapshot.setup.masker);
    Ok(snapshot)
}
