import{a as R,b as L}from"./chunk-VHQACWU6.js";import{A,a as c,b as P,c as a,e as h,f as T,g as m,h as $,p as k,q as C,r as _,s as S,t as D,y as E}from"./chunk-OZVR55A6.js";var M={ATTRIBUTE:1,CHILD:2,PROPERTY:3,BOOLEAN_ATTRIBUTE:4,EVENT:5,ELEMENT:6},g=t=>(...i)=>({_$litDirective$:t,values:i}),f=class{constructor(i){}get _$AU(){return this._$AM._$AU}_$AT(i,e,s){this._$Ct=i,this._$AM=e,this._$Ci=s}_$AS(i,e){return this.update(i,e)}update(i,e){return this.render(...e)}};var{I:j}=T,N=t=>t;var V=t=>t.strings===void 0,q=()=>document.createComment(""),oe=(t,i,e)=>{let s=t._$AA.parentNode,o=i===void 0?t._$AB:i._$AA;if(e===void 0){let r=s.insertBefore(q(),o),d=s.insertBefore(q(),o);e=new j(r,d,t,t.options)}else{let r=e._$AB.nextSibling,d=e._$AM,u=d!==t;if(u){let n;e._$AQ?.(t),e._$AM=t,e._$AP!==void 0&&(n=t._$AU)!==d._$AU&&e._$AP(n)}if(r!==o||u){let n=e._$AA;for(;n!==r;){let G=N(n).nextSibling;N(s).insertBefore(n,o),n=G}}}return e},re=(t,i,e=t)=>(t._$AI(i,e),t),Q={},H=(t,i=Q)=>t._$AH=i,ne=t=>t._$AH,ae=t=>{t._$AR(),t._$AA.remove()};var U=g(class extends f{constructor(){super(...arguments),this.key=h}render(t,i){return this.key=t,i}update(t,[i,e]){return i!==this.key&&(H(t),this.key=i),e}});var v=(t,i)=>{let e=t._$AN;if(e===void 0)return!1;for(let s of e)s._$AO?.(i,!1),v(s,i);return!0},b=t=>{let i,e;do{if((i=t._$AM)===void 0)break;e=i._$AN,e.delete(t),t=i}while(e?.size===0)},B=t=>{for(let i;i=t._$AM;t=i){let e=i._$AN;if(e===void 0)i._$AN=e=new Set;else if(e.has(t))break;e.add(t),J(i)}};function F(t){this._$AN!==void 0?(b(this),this._$AM=t,B(this)):this._$AM=t}function Y(t,i=!1,e=0){let s=this._$AH,o=this._$AN;if(o!==void 0&&o.size!==0)if(i)if(Array.isArray(s))for(let r=e;r<s.length;r++)v(s[r],!1),b(s[r]);else s!=null&&(v(s,!1),b(s));else v(this,t)}var J=t=>{t.type==M.CHILD&&(t._$AP??=Y,t._$AQ??=F)},y=class extends f{constructor(){super(...arguments),this._$AN=void 0}_$AT(i,e,s){super._$AT(i,e,s),B(this),this.isConnected=i._$AU}_$AO(i,e=!0){i!==this.isConnected&&(this.isConnected=i,i?this.reconnected?.():this.disconnected?.()),e&&(v(this,i),b(this))}setValue(i){if(V(this._$Ct))this._$Ct._$AI(i,this);else{let e=[...this._$Ct._$AH];e[this._$Ci]=i,this._$Ct._$AI(e,this,0)}}disconnected(){}reconnected(){}};var O=2e4,W=A(t=>`Show all (${t} characters)`,t=>`显示全部（${t} 个字符）`),I=class extends y{#e;render(i,e,s){let o=i.length>O&&i!==this.#e,d=a`<button class="button" @click=${()=>{this.#e=i,this.setValue(this.render(i,e,s))}}>${W(s)(i.length.toLocaleString())}</button>`;return a`<pre tabindex="0">${e(o?i.slice(0,O):i)}</pre>${o?d:h}`}},z=g(I);var p=t=>"InputId"in t?t.InputId:t.ApprovalId,w=t=>"SecondPerson"in t&&t.SecondPerson,K=700,x=A({title:t=>`Allow “${t}”?`,model:"Asked by the model",view:"Asked by the app",user:"Asked by you",api:"Asked through the API",destructive:"This tool can change or delete data.",unlabelled:"This tool does not say whether it changes data.",rule:"Your operator requires approval for this tool.",secondPerson:"Waiting for a second person to approve.",asks:t=>`${t} needs something from you`,unloaded:"The question could not be shown. Reload the page to answer it.",more:t=>`${t} more waiting`,approve:"Approve",always:"Always allow",deny:"Deny"},{title:t=>`允许“${t}”吗？`,model:"由模型发起",view:"由应用发起",user:"由你发起",api:"通过 API 发起",destructive:"此工具可能修改或删除数据。",unlabelled:"此工具未说明是否会修改数据。",rule:"管理员要求此工具须经批准。",secondPerson:"正在等待另一位审批人批准。",asks:t=>`${t} 需要你的操作`,unloaded:"无法显示此问题。请刷新页面后再回答。",more:t=>`另有 ${t} 项待处理`,approve:"批准",always:"始终允许",deny:"拒绝"}),l=class extends k{constructor(){super(...arguments);this.conversationId="";this.skipViews=!1;this.locale="en";this.floating=!1;this.pending=[];this.armed=!1;this.error="";this.unloaded=!1;this.#e=new Set;this.#i=new Set;this.#a=()=>{this.pending.length&&(this.renderRoot.querySelector(":popover-open")?.hidePopover(),this.#o(),this.requestUpdate())}}#e;#i;#r;#n;#s;connectedCallback(){super.connectedCallback(),this.ownerDocument.addEventListener("casement-display-mode",this.#a,!0),this.hasUpdated&&this.#l()}disconnectedCallback(){super.disconnectedCallback(),this.ownerDocument.removeEventListener("casement-display-mode",this.#a,!0),this.#s?.()}willUpdate(e){(e.has("client")||e.has("conversationId"))&&(this.pending=[],this.#e.clear(),this.#i.clear(),this.#l());let s=this.pending[0]&&p(this.pending[0]);s!==this.#r&&(this.#r=s,this.error="",this.#o())}updated(){this.floating&&this.renderRoot.querySelector("section")?.togglePopover(!0)}#a;#l(){this.#s?.(),this.#s=this.client?.listen(e=>{e.Type==="approval.requested"?this.#d(e.Approval):e.Type==="approval.resolved"?this.#t(e.ApprovalId):e.Type==="input.requested"?this.#d(e.Input):e.Type==="input.resolved"?this.#t(e.InputId):e.Type==="connection"&&e.State==="online"&&this.#m().catch(()=>{})})}async#m(){for(let n of this.pending.filter(w).map(p))this.#i.add(n),this.#t(n);let{client:e,pending:s}=this;if(!e||!s.length)return;let o={ConversationId:this.conversationId},[{ApprovalList:r},{InputList:d}]=await Promise.all([e.call("DescribeApprovalList",o),e.call("DescribeInputList",o)]),u=[...r,...d].map(p);for(let n of s.map(p))u.includes(n)||this.#t(n)}#d(e){this.#i.delete(p(e))&&this.#c(e);let{ConversationId:s,ThreadId:o,MessageId:r}=e,d=this.threadId?o===this.threadId||r&&r===this.messageId:!(this.skipViews&&o);if(s!==this.conversationId||!d||this.#e.has(p(e)))return;this.#e.add(p(e));let u="InputId"in e;(u?_(this,"casement-input",{input:e}):_(this,"casement-approval",{approval:e}))&&(u&&import("./question-Y6JYT5VG.js").catch(()=>this.unloaded=!0),this.#c(e))}#c(e){this.pending=[...this.pending,e].sort((s,o)=>Number(w(s))-Number(w(o)))}#t(e){this.pending=this.pending.filter(s=>p(s)!==e)}#o(){this.armed=!1,clearTimeout(this.#n),this.#n=setTimeout(()=>{this.armed=!0},K)}#f(){this.armed||this.#o()}#h(e,s,o){this.#p(e,this.client?.call("ResolveApproval",{ApprovalId:e.ApprovalId,Decision:s,Always:o}))}async#p(e,s){this.renderRoot.querySelector("section")?.focus({preventScroll:!0});try{await s,this.#t(p(e))}catch(o){let r=o;r.code==="ResourceNotFound"?this.#t(p(e)):this.error=r.message}}#u(e,s){let o=this.pending.length>1?` · ${x(this.locale).more(this.pending.length-1)}`:h;return a`<div class="head" role="alert">
${D(E)}
<div><strong id="title">${R(e)}</strong><div class="muted">${s}${o}</div></div>
</div>`}#$(e){let s=x(this.locale),o=(r,d,u)=>a`<button class="button ${d}" ?disabled=${!this.armed} @click=${()=>this.#h(e,"approve",u)}>${r}</button>`;return a`
${this.#u(s.title(e.Title),a`${s[e.Origin]} · <code>${e.PluginId} / ${e.ToolName}</code>`)}
<p>${s[e.Reason]} ${e.SecondPerson?a`<strong>${s.secondPerson}</strong>`:h}</p>
${z(e.Arguments,L,this.locale)}
${this.error?a`<p role="alert" class="error">${this.error}</p>`:h}
<footer>
<button class="button" @click=${()=>this.#h(e,"deny")}>${s.deny}</button>
${e.CanAlwaysAllow?o(s.always,"",!0):h}
${e.SecondPerson?h:o(s.approve,"primary")}
</footer>`}#g(e){let s=x(this.locale),o=this.#u(s.asks(e.PluginId),a`<code>${e.ToolName}</code>`);if(this.unloaded&&!customElements.get("casement-question")){let r=()=>this.#p(e,this.client?.call("ResolveInput",{InputId:e.InputId,Decision:"decline"}));return a`${o}
<p role="alert" class="error">${this.error||s.unloaded}</p>
<footer><button class="button" @click=${r}>${s.deny}</button></footer>`}return a`${o}
<casement-question .client=${this.client} .input=${e} .armed=${this.armed} .locale=${this.locale}></casement-question>`}render(){let[e]=this.pending;return e?a`
<section role="alertdialog" aria-labelledby="title" tabindex="-1" popover=${this.floating?"manual":h}
@pointerdown=${this.#f}>
${U(p(e),"InputId"in e?this.#g(e):this.#$(e))}
</section>`:h}static{this.styles=[S,P`:host{display:block}section{display:grid;grid-template-columns:minmax(0,1fr);gap:10px;margin:8px 0;padding:14px 16px;border:1px solid color-mix(in srgb,var(--warning) 55%,var(--border));border-radius:var(--radius);outline:none;background:var(--bg);color:var(--text);font-size:.93em;overflow-wrap:anywhere}[popover]{inset:auto 12px 16px;width:auto;max-width:560px;margin:0 auto;box-shadow:var(--shadow)}.head{display:flex;gap:10px}.head .icon{margin-top:2px;color:var(--warning);font-size:1.3em}#title{font-size:1.08em}p{margin:0}pre{max-height:min(180px,22vh);padding:8px 12px;overflow:auto;border-radius:8px;background:var(--surface)}casement-question{max-height:50vh;margin:-3px;padding:3px;overflow:auto}.error{color:var(--danger)}footer{display:flex;flex-wrap:wrap;align-items:center;justify-content:end;gap:8px}button{font-size:1em}button:disabled{pointer-events:none}`]}};c([m({attribute:!1})],l.prototype,"client",2),c([m({attribute:!1})],l.prototype,"conversationId",2),c([m({attribute:!1})],l.prototype,"threadId",2),c([m({attribute:!1})],l.prototype,"messageId",2),c([m({attribute:!1})],l.prototype,"skipViews",2),c([m({attribute:!1})],l.prototype,"locale",2),c([m({attribute:!1})],l.prototype,"floating",2),c([$()],l.prototype,"pending",2),c([$()],l.prototype,"armed",2),c([$()],l.prototype,"error",2),c([$()],l.prototype,"unloaded",2);C("casement-approvals",l);export{V as a,oe as b,re as c,H as d,ne as e,ae as f,M as g,g as h,f as i,y as j,U as k,z as l,K as m,x as n,l as o};
/*! Bundled license information:

lit-html/directive.js:
  (**
  * @license
  * Copyright 2017 Google LLC
  * SPDX-License-Identifier: BSD-3-Clause
  *)

lit-html/directive-helpers.js:
  (**
   * @license
   * Copyright 2020 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)

lit-html/directives/keyed.js:
  (**
   * @license
   * Copyright 2021 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)

lit-html/async-directive.js:
  (**
   * @license
   * Copyright 2017 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)
*/
