import{n as $,q as f,u as b}from"./chunk-DKJKQR43.js";import{a as o,b as p,c as i,e as d,g as a,h as l,p as m,q as u,r as h}from"./chunk-OZVR55A6.js";var r=class extends m{constructor(){super(...arguments);this.armed=!1;this.locale="en";this.error=""}#e(t,e){return this.client.call("ResolveInput",{InputId:this.input.InputId,Decision:t,Content:e})}#t(t,e){let n=()=>this.#e(e).catch(s=>{this.error=s.message});return i`<button class="button" ?disabled=${e==="accept"&&!this.armed} @click=${n}>${t}</button>`}#i({href:t,host:e},n){let s=()=>{let c={url:t,threadId:this.input.ThreadId??void 0,gesture:!0};h(this,"casement-link",c)&&open(t,"_blank","noopener,noreferrer")};return i`
<pre tabindex="0">${t}</pre>
<div class="actions">
${this.#t(n.decline,"decline")}${this.#t(n.done,"accept")}
<button class="button primary" ?disabled=${!this.armed} @click=${s}>${n.openHost(e)}</button>
</div>`}#r(t){let{Question:e,PluginId:n}=this.input;if(e.Type==="form")return i`<casement-form .schema=${e.Schema} .description=${e.Text} .action=${t.submit} .t=${t}
.disabled=${!this.armed} .onSubmit=${c=>this.#e("accept",c)}>
${this.#t(t.decline,"decline")}
</casement-form>`;let s=i`<p dir="auto">${e.Text}</p>`;return e.Type==="url"?i`${s}${this.#i(new URL(e.Url),t)}`:i`${s}
<casement-connect .client=${this.client} .pluginId=${n} .kind=${e.Kind} .t=${t} .disabled=${!this.armed}>
${this.#t(t.notNow,"decline")}
</casement-connect>`}render(){return i`${this.#r(b(this.locale))}${this.error?f(this.error):d}`}static{this.styles=[$,p`:host{display:grid;grid-template-columns:minmax(0,1fr);gap:10px}p{white-space:pre-line}pre{max-height:120px;padding:8px 12px;overflow:auto;border-radius:8px;background:var(--surface)}.actions{display:flex;flex-wrap:wrap;justify-content:end;gap:8px}.actions .button{max-width:100%}`]}};o([a({attribute:!1})],r.prototype,"client",2),o([a({attribute:!1})],r.prototype,"input",2),o([a({attribute:!1})],r.prototype,"armed",2),o([a({attribute:!1})],r.prototype,"locale",2),o([l()],r.prototype,"error",2);u("casement-question",r);export{r as Question};
