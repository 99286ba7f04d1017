//! What every page needs: the project, the cache of its runs, and the templates.

use minijinja::Environment;

use super::run_cache::RunCache;
use crate::journal::RunFolder;
use crate::language::template;
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::RunId;
use crate::util::json::Json;
use crate::util::url::url_encode;
use crate::view::{self, html};

static TEMPLATES: include_dir::Dir =
    include_dir::include_dir!("$CARGO_MANIFEST_DIR/src/ui/templates");

pub struct Site {
    pub project: Project,
    pub cache: RunCache,
    /// What every link starts with.
    pub base_path: String,
    templates: Environment<'static>,
}

impl Site {
    pub fn new(project: Project, base_path: String) -> Self {
        let mut templates = html::environment();
        templates.set_loader(|name| {
            let file = TEMPLATES.get_file(name);
            Ok(file
                .and_then(|file| file.contents_utf8())
                .map(str::to_owned))
        });
        templates.add_filter("url", url_encode);
        templates.add_filter("local_time", |time: &str| {
            time.parse()
                .map(|time| view::local_time(time, "%a %-d %b, %H:%M"))
                .unwrap_or_default()
        });
        templates.add_global("base", base_path.clone());
        let name = project.root.file_name().unwrap_or_default();
        templates.add_global("project", name.to_string_lossy().into_owned());
        Self {
            project,
            cache: RunCache::default(),
            base_path,
            templates,
        }
    }

    pub fn render(&self, template: &str, values: &Json) -> Result<String> {
        self.templates
            .get_template(template)
            .and_then(|template| template.render(template::to_template_value(values)))
            .map_err(|error| {
                Error::new(
                    ErrorKind::Internal,
                    format!("cannot make the page: {error}"),
                )
            })
    }

    /// Returns the folder of the run that has exactly this id.
    pub fn run_folder(&self, id: &str) -> Result<RunFolder> {
        let folder = self.project.store.run(&RunId::new(id));
        if id.chars().all(|c| c.is_ascii_alphanumeric()) && folder.journal().exists() {
            return Ok(folder);
        }
        Err(
            Error::new(ErrorKind::NotFound, format!("there is no run `{id}`"))
                .hint("`loopcraft clean --history` may have removed it."),
        )
    }
}
