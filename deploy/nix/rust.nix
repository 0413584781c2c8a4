# The Rust project's own build, since the locked nixpkgs has an older one than Cargo.toml asks for.
{
  callPackage,
  fetchurl,
  makeRustPlatform,
  path,
  stdenv,
}:
let
  version = "1.100.1";
  hashes = {
    aarch64-unknown-linux-gnu = "480fe52727ce7372f0b2597c24e462bb3f25d1dc534a05c3e003cf7254e69153";
    x86_64-unknown-linux-gnu = "cf0d1dc00dbccc0bc63ec0bdb3da8bafe3e969cb3fbfa36dc5e6205467a50fea";
  };
  platform = stdenv.hostPlatform.rust.rustcTarget;
  unpacked = callPackage (path + "/pkgs/development/compilers/rust/binary.nix") {
    inherit platform version;
    versionType = "bootstrap";
    src = fetchurl {
      url = "https://static.rust-lang.org/dist/rust-${version}-${platform}.tar.xz";
      sha256 = hashes.${platform};
    };
  };
in
{
  rustPlatform = makeRustPlatform { inherit (unpacked) cargo rustc; };

  withLinters = unpacked.rustc-unwrapped.overrideAttrs {
    installPhase = ''
      ./install.sh --prefix=$out \
        --components=rustc,rust-std-${platform},cargo,clippy-preview,rustfmt-preview
    '';
  };
}
