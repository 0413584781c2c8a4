# Stands in for nixpkgs, which cannot be had offline. It catches slips, and not misuse of nixpkgs.
{
  outputs =
    _:
    let
      inherit (builtins) attrNames listToAttrs;
      lib = rec {
        nameValuePair = name: value: { inherit name value; };
        genAttrs = names: make: listToAttrs (map (name: nameValuePair name (make name)) names);
        mapAttrsToList = make: set: map (name: make name set.${name}) (attrNames set);
        mapAttrs' = make: set: listToAttrs (mapAttrsToList make set);
        cleanSource = source: source;
        makeBinPath = toString;
        platforms.linux = [ ];
        mkIf = condition: value: if condition then value else { };
        mkDefault = value: value;
      };
      build =
        arguments:
        builtins.deepSeq arguments (
          derivation {
            name = "stub";
            system = "x86_64-linux";
            builder = "/bin/false";
          }
        )
        // { version = "0"; };
      named = names: lib.genAttrs names (name: name);
      prebuiltRust =
        { platform, src, version, versionType }:
        {
          cargo = src;
          rustc = src;
          rustc-unwrapped.overrideAttrs = builtins.toJSON;
        };
      pkgs =
        named [ "bash" "coreutils" "findutils" "gawk" "git" "gnugrep" "gnupg" "gnused" ]
        // named [ "installShellFiles" "makeBinaryWrapper" "openssh" "perl" "rust-analyzer" ]
        // {
          inherit lib;
          path = "nixpkgs";
          callPackage =
            path: more:
            let
              make = if builtins.isPath path then import path else prebuiltRust;
            in
            make (builtins.intersectAttrs (builtins.functionArgs make) pkgs // more);
          fetchurl = builtins.toJSON;
          makeRustPlatform = { cargo, rustc }: builtins.seq (cargo + rustc) { buildRustPackage = build; };
          mkShell = arguments: build (arguments // { packages = toString arguments.packages; });
          stdenv.hostPlatform.rust.rustcTarget = "x86_64-unknown-linux-gnu";
          dockerTools = {
            buildLayeredImage = arguments: build (arguments // { contents = toString arguments.contents; });
            caCertificates = "certificates";
            fakeNss.override = builtins.toJSON;
          };
        };
    in
    {
      inherit lib;
      legacyPackages = lib.genAttrs [ "x86_64-linux" "aarch64-linux" ] (_: pkgs);
    };
}
