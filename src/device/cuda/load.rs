//! Loading each kind of subject on the GPU.

use super::Gpu;
use super::runner::CudaRunner;
use crate::error::Result;
use crate::subject::{Code, Subject};

impl Gpu {
    pub(super) fn runner(&self, subject: &Subject) -> Result<CudaRunner<'_>> {
        let Code::Catalogue(entry) = subject.code;
        let (image, fingerprint) = self.catalogue_module(&entry.name)?;
        self.enter()?;
        CudaRunner::new(self, &image, fingerprint, subject.arguments.into())
    }
}
