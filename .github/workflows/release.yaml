name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
      id-token: write # for keyless signing
    steps:
      - uses: actions/checkout@v4
      - uses: azure/setup-helm@v4
      - name: Check that the tag is the chart's version
        run: |
          version=$(yq .version deploy/chart/Chart.yaml)
          test "$GITHUB_REF_NAME" = "v$version"
          echo "VERSION=$version" >> "$GITHUB_ENV"
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_ENV"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: sigstore/cosign-installer@v3
      - uses: docker/login-action@v3 # Helm and cosign use this login too
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build and push the image, with its SBOM
        id: image
        uses: docker/build-push-action@v6
        with:
          context: .
          file: deploy/Containerfile
          platforms: linux/amd64,linux/arm64
          tags: ${{ env.REGISTRY }}/nodeward:${{ env.VERSION }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
          sbom: true
          provenance: mode=max
          push: true
      - name: Sign the image, then publish and sign a chart that names it
        env:
          DIGEST: ${{ steps.image.outputs.digest }}
        shell: bash
        run: |
          cosign sign --yes --recursive "$REGISTRY/nodeward@$DIGEST"
          yq -i '.image.repository = strenv(REGISTRY) + "/nodeward" | .image.digest = strenv(DIGEST)' \
            deploy/chart/values.yaml
          RUNBOOK="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs/monitoring.md" \
            yq -i '.monitoring.prometheusRule.runbookUrl = strenv(RUNBOOK)' deploy/chart/values.yaml
          helm package deploy/chart
          helm push "nodeward-$VERSION.tgz" "oci://$REGISTRY/charts" 2>&1 | tee pushed.txt
          cosign sign --yes "$REGISTRY/charts/nodeward@$(sed -n 's/^Digest: //p' pushed.txt)"
