{
  description = "An ops teammate in Slack and GitHub whose whole behaviour is a git repository";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      forEachSystem =
        make:
        nixpkgs.lib.genAttrs [ "x86_64-linux" "aarch64-linux" ] (
          system: make nixpkgs.legacyPackages.${system} self.packages.${system}
        );
      rust = pkgs: pkgs.callPackage ./deploy/nix/rust.nix { };
    in
    {
      packages = forEachSystem (
        pkgs: own: {
          default = pkgs.callPackage ./deploy/nix/package.nix { inherit (rust pkgs) rustPlatform; };
          image = pkgs.callPackage ./deploy/nix/image.nix { ishu = own.default; };
        }
      );

      devShells = forEachSystem (
        pkgs: _: {
          default = pkgs.mkShell {
            packages = [
              (rust pkgs).withLinters
              pkgs.git
              pkgs.perl
              pkgs.rust-analyzer
            ];
          };
        }
      );

      nixosModules.default =
        { lib, pkgs, ... }:
        {
          imports = [ ./deploy/nix/module.nix ];
          services.ishu.package = lib.mkDefault self.packages.${pkgs.stdenv.hostPlatform.system}.default;
        };
    };
}
