//! The file systems that file cases run on.

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;

use super::Rig;
use crate::evidence::Hooks;
use crate::sys;

/// The files of a stock folder. On overlayfs they are in the lower layer.
const STOCK: [&str; 5] = ["written", "emptied", "deleted", "renamed", "opened-up"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileSystem {
    /// Whatever holds this machine's temporary folder.
    Disk,
    Ext4,
    Tmpfs,
    Overlay,
    /// It has reflinks.
    Xfs,
}

impl FileSystem {
    /// Cases that run once use the first. Loop devices belong to the whole machine, so only a guest has images.
    pub fn all(is_guest: bool) -> &'static [Self] {
        match is_guest {
            true => &[Self::Ext4, Self::Tmpfs, Self::Overlay, Self::Xfs],
            false => &[Self::Disk, Self::Tmpfs, Self::Overlay],
        }
    }
}

impl fmt::Display for FileSystem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Rig {
    pub fn mount_point(&self, file_system: FileSystem) -> PathBuf {
        self.top.join(file_system.to_string())
    }

    pub fn stock(&self, file_system: FileSystem, hooks: Hooks) -> PathBuf {
        self.mount_point(file_system).join(stock_name(hooks))
    }

    pub(super) fn provide(&mut self, file_system: FileSystem) -> Result<()> {
        let point = self.mount_point(file_system);
        fs::create_dir(&point)?;
        match file_system {
            FileSystem::Disk => {}
            FileSystem::Tmpfs => self.mount_tmpfs(&point)?,
            FileSystem::Ext4 => self.mount_image("mkfs.ext4 -q -N 65536 -J size=4", &point)?,
            FileSystem::Xfs => self.mount_image("mkfs.xfs -q", &point)?,
            FileSystem::Overlay => {
                let layers = self.scratch.join("layers");
                fill_stock(&layers.join("lower"))?;
                return self.mount_overlay(&layers.join("lower"), &layers, &point);
            }
        }
        fill_stock(&point)
    }

    pub(super) fn mount_tmpfs(&mut self, point: &Path) -> Result<()> {
        fs::create_dir_all(point)?;
        sys::mount("tmpfs", point, "tmpfs", "mode=755")?;
        self.mounted.push(point.into());
        Ok(())
    }

    pub(super) fn mount_overlay(&mut self, lower: &Path, layers: &Path, point: &Path) -> Result<()> {
        let (upper, work) = (layers.join("upper"), layers.join("work"));
        fs::create_dir_all(&upper)?;
        fs::create_dir_all(&work)?;
        let options = format!("lowerdir={},upperdir={},workdir={}", lower.display(), upper.display(), work.display());
        sys::mount("overlay", point, "overlay", &options)?;
        self.mounted.push(point.into());
        Ok(())
    }

    fn mount_image(&mut self, format: &str, point: &Path) -> Result<()> {
        let image = self.scratch.join(format!("image-{}", self.mounted.len()));
        File::create(&image)?.set_len(512 << 20)?;
        sys::run(format, &[&image])?;
        sys::run("mount -o loop", &[&image, point])?;
        self.mounted.push(point.into());
        Ok(())
    }
}

fn stock_name(hooks: Hooks) -> String {
    format!("stock-{hooks}")
}

fn fill_stock(root: &Path) -> Result<()> {
    for &hooks in Hooks::value_variants() {
        let stock = root.join(stock_name(hooks));
        fs::create_dir_all(&stock)?;
        STOCK.iter().try_for_each(|name| fs::write(stock.join(name), "from the start"))?;
    }
    Ok(())
}
