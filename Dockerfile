FROM node:24-trixie-slim AS build
WORKDIR /build
# Dependencies come first, so that a change to the source does not install them again.
COPY package.json package-lock.json ./
COPY scripts/install.js scripts/
RUN node scripts/install.js
COPY . .
RUN npm pack \
 && mkdir app data \
 && tar -xzf nightdesk-*.tgz -C app --strip-components=1
RUN npm prune --omit=dev --omit=peer --ignore-scripts \
 && mv node_modules app/ \
 && mkdir app/bin \
 && ln -s ../dist/src/cli/main.js app/bin/nightdesk
# Nothing loads types, source maps or the builds for Alpine.
RUN find app -type f \( -name '*.ts' -o -name '*.[cm]ts' -o -name '*.map' \) -delete \
 && rm -rf app/node_modules/@*/*-musl

FROM node:24-trixie-slim
COPY --from=build /build/app /app
COPY --from=build --chown=1000:1000 /build/data /data
ENV NODE_ENV=production PATH=/app/bin:$PATH
# A nightdesk.yaml that is mounted here is read.
WORKDIR /etc/nightdesk
USER 1000:1000
EXPOSE 4317 4318
HEALTHCHECK --start-period=60s CMD ["node", "-e", "fetch('http://127.0.0.1:4318/health').then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["nightdesk"]
CMD ["serve", "--host", "0.0.0.0", "--data-dir", "/data"]
