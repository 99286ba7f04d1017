//! The coordinator's end of the remote: sending an item out, and copying its progress back.

use std::collections::BTreeMap;
use std::path::Path;

use super::exchange::{Exchange, ExchangeRef, SENT_REF};
use super::messages::{AnswerMessage, CallEvent, Claim, OrderMessage, StateMessage};
use super::state_commit::{SPEC_PATH, StateCommit, VAULT_PATH};
use super::unpack::unpack_run;
use crate::config::VAULT_FOLDER;
use crate::engine::{ItemSpec, ParentHandle, StopRequest};
use crate::journal::{self, Event, JournalPosition, JournalRecord, RunEvent, RunFolder};
use crate::run::RunSnapshot;
use crate::run::{RepeatedEdits, repeat_vault_edits};
use crate::util::error::Result;
use crate::util::files;
use crate::util::ids::{CommitId, RunId};
use crate::workspace::saved_refs_prefix;

/// The name of the local ref that marks the latest `state` commit whose calls have been counted.
const COUNTED_REF: &str = "heard";
/// The name of the local ref that holds the latest `answer` commit.
const ANSWERED_REF: &str = "answered";

/// Keeps an item's folder on the coordinator the same as its folder on the worker.
///
/// [`ItemMirror::send_order`] offers the item to the workers. Each [`ItemMirror::catch_up`] then
/// brings in what they have pushed, so that the rest of the run can read it like any other item.
pub struct ItemMirror<'a> {
    pub item: &'a RunId,
    pub spec: &'a ItemSpec,
    pub parent: &'a dyn ParentHandle,
    exchange: Exchange,
    folder: &'a RunFolder,
    /// How far the journal has been shown to the parent.
    shown: JournalPosition,
    /// The `state` commit whose files are in the folder.
    unpacked: Option<CommitId>,
}

/// An order that is on the remote.
pub struct SentOrder {
    /// The commit as it was first sent, which holds the files.
    commit: CommitId,
    message: OrderMessage,
}

impl SentOrder {
    pub fn stop_request(&self) -> StopRequest {
        self.message.stop_request
    }
}

impl<'a> ItemMirror<'a> {
    /// What the journal in `folder` already holds is not shown again.
    pub fn new(
        exchange: Exchange,
        item: &'a RunId,
        folder: &'a RunFolder,
        spec: &'a ItemSpec,
        parent: &'a dyn ParentHandle,
    ) -> Result<Self> {
        let shown = journal::replay(&folder.journal(), JournalPosition::default(), |_| Ok(true))?;
        Ok(Self {
            item,
            spec,
            parent,
            exchange,
            folder,
            shown,
            unpacked: None,
        })
    }

    pub fn has_ended(&self) -> Result<bool> {
        Ok(RunSnapshot::read(self.folder)?.has_ended())
    }

    /// Shows a notice under the item's name. It is not journaled, since the journal is a worker's.
    pub fn show_notice(&self, text: String) {
        let notice = RunEvent::Notice {
            text,
            is_warning: false,
        };
        let record = JournalRecord {
            seq: 0,
            at: jiff::Timestamp::now(),
            event: notice.into(),
        };
        self.parent.show(self.folder.into(), &record);
    }

    /// Pushes the item's folder, the vault and the spec as an order.
    pub fn send_order(&self, message: OrderMessage) -> Result<SentOrder> {
        // An item that a worker has begun goes on from its own state, and would not see the notes.
        if self.unpacked.is_none() {
            self.take_notes();
        }
        let vault = self.spec.vault_home.join(VAULT_FOLDER);
        let is_markdown = |file: &Path| file.extension().is_some_and(|extension| extension == "md");
        let spec = serde_json::to_vec(self.spec).unwrap_or_default();
        let commit = StateCommit::default()
            .with_run(self.folder)?
            .with_folder(VAULT_PATH, &vault, is_markdown)?
            .with_file(SPEC_PATH, &spec);
        let commit = self.push_order(commit, &message)?;
        Ok(SentOrder { commit, message })
    }

    /// Changes the order on the remote so that it asks the item to stop.
    pub fn request_stop(&self, order: &mut SentOrder, request: StopRequest) -> Result<()> {
        order.message.stop_request = request;
        self.push_order(StateCommit::amending(&order.commit), &order.message)?;
        Ok(())
    }

    fn push_order(&self, commit: StateCommit, message: &OrderMessage) -> Result<CommitId> {
        let exchange = &self.exchange;
        let commit = commit.write(&exchange.git, &exchange.local_ref(SENT_REF), message)?;
        exchange.overwrite(ExchangeRef::Order, &commit)?;
        Ok(commit)
    }

    /// Moves the notes from `loopcraft say` that are waiting into the item's folder.
    fn take_notes(&self) {
        for note in files::list_folder(&self.spec.notes) {
            let name = note.file_name().unwrap_or_default();
            // This fails if another item has just taken the note.
            let _ = files::move_without_overwriting(&note, &self.folder.notes().join(name));
        }
    }

    /// Brings in whatever the workers have pushed. Returns the latest claim, which is the default
    /// if no worker has made one.
    pub fn catch_up(&mut self) -> Result<Claim> {
        self.exchange.fetch()?;
        let Some(state) = self.exchange.read::<StateMessage>(ExchangeRef::State)? else {
            return Ok(Claim::default());
        };
        if self.unpacked.as_ref() != Some(&state.id) {
            self.count_calls(&state.id)?;
            self.update_saved_refs(&state.message.saved_refs)?;
            self.unpack(state.id)?;
            self.show_new_records()?;
        }
        Ok(state.message.claim)
    }

    /// Passes each call event up to the commit `latest` on to the parent, once.
    fn count_calls(&self, latest: &CommitId) -> Result<()> {
        let counted_ref = self.exchange.local_ref(COUNTED_REF);
        let base = self.spec.context.base.as_ref();
        let not_base = base.map(|base| format!("^{base}"));
        let not_counted = format!("^{counted_ref}");
        let mut selection = vec![latest.as_str()];
        selection.extend(not_base.as_deref());
        selection.push(&not_counted);
        for commit in self.exchange.log::<StateMessage>(&selection)? {
            let is_latest = commit.id == *latest;
            for event in &commit.message.calls {
                match event {
                    CallEvent::Calls { inner, agent } => {
                        self.parent.record_call(inner.as_ref(), agent)?;
                    }
                    CallEvent::Returned { inner, usage } => {
                        self.parent.record_usage(inner.as_ref(), *usage)?;
                    }
                    CallEvent::Asks { inner, agent } if is_latest => {
                        self.send_answer(&AnswerMessage {
                            question: commit.id.clone(),
                            approval: self.parent.approve_call(inner.as_ref(), agent),
                        })?;
                    }
                    // The worker has gone on without the answer, so it made no call.
                    CallEvent::Asks { .. } => {}
                }
            }
            if is_latest || !commit.message.calls.is_empty() {
                let arguments = ["update-ref", &counted_ref, &commit.id];
                self.exchange.git.run_mutation(&arguments)?;
            }
        }
        Ok(())
    }

    fn send_answer(&self, answer: &AnswerMessage) -> Result<()> {
        let exchange = &self.exchange;
        let reference = exchange.local_ref(ANSWERED_REF);
        let commit = StateCommit::default().write(&exchange.git, &reference, answer)?;
        exchange.overwrite(ExchangeRef::Answer, &commit)
    }

    fn update_saved_refs(&self, saved_refs: &BTreeMap<String, CommitId>) -> Result<()> {
        let prefix = saved_refs_prefix(self.item);
        let updates: String = saved_refs
            .iter()
            .map(|(name, commit)| format!("update {prefix}{name}\0{commit}\0\0"))
            .collect();
        let git = &self.exchange.git;
        git.run_mutation_with_input(&["update-ref", "-z", "--stdin"], &updates)?;
        Ok(())
    }

    fn unpack(&mut self, state: CommitId) -> Result<()> {
        let since = self.unpacked.as_ref();
        // The vault is edited before the journal is written. Once the journal says that the item
        // has ended, nothing would come back for the edits.
        unpack_run(&self.exchange.git, since, &state, self.folder, |journal| {
            repeat_vault_edits(
                journal,
                RepeatedEdits::All,
                &self.spec.vault_home,
                self.folder.path(),
            )
        })?;
        self.unpacked = Some(state);
        Ok(())
    }

    fn show_new_records(&mut self) -> Result<()> {
        self.shown = journal::replay(&self.folder.journal(), self.shown, |record| {
            // A resume is not shown, since every engine of an item records one, even the first.
            if !matches!(record.event, Event::Run(RunEvent::Resumed { .. })) {
                self.parent.show(self.folder.into(), &record);
            }
            Ok(true)
        })?;
        Ok(())
    }
}
