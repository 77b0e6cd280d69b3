import{a as L,b as M}from"./chunk-VHQACWU6.js";import{A,a as h,b as T,c as l,e as c,f as P,g as m,h as v,p as C,q as k,r as _,s as S,t as D,y as E}from"./chunk-NFONSFQP.js";var N={ATTRIBUTE:1,CHILD:2,PROPERTY:3,BOOLEAN_ATTRIBUTE:4,EVENT:5,ELEMENT:6},$=t=>(...i)=>({_$litDirective$:t,values:i}),f=class{constructor(i){}get _$AU(){return this._$AM._$AU}_$AT(i,e,s){this._$Ct=i,this._$AM=e,this._$Ci=s}_$AS(i,e){return this.update(i,e)}update(i,e){return this.render(...e)}};var{I:j}=P,R=t=>t;var V=t=>t.strings===void 0,q=()=>document.createComment(""),re=(t,i,e)=>{let s=t._$AA.parentNode,r=i===void 0?t._$AB:i._$AA;if(e===void 0){let o=s.insertBefore(q(),r),n=s.insertBefore(q(),r);e=new j(o,n,t,t.options)}else{let o=e._$AB.nextSibling,n=e._$AM,p=n!==t;if(p){let a;e._$AQ?.(t),e._$AM=t,e._$AP!==void 0&&(a=t._$AU)!==n._$AU&&e._$AP(a)}if(o!==r||p){let a=e._$AA;for(;a!==o;){let G=R(a).nextSibling;R(s).insertBefore(a,r),a=G}}}return e},oe=(t,i,e=t)=>(t._$AI(i,e),t),Q={},H=(t,i=Q)=>t._$AH=i,ne=t=>t._$AH,ae=t=>{t._$AR(),t._$AA.remove()};var U=$(class extends f{constructor(){super(...arguments),this.key=c}render(t,i){return this.key=t,i}update(t,[i,e]){return i!==this.key&&(H(t),this.key=i),e}});var g=(t,i)=>{let e=t._$AN;if(e===void 0)return!1;for(let s of e)s._$AO?.(i,!1),g(s,i);return!0},y=t=>{let i,e;do{if((i=t._$AM)===void 0)break;e=i._$AN,e.delete(t),t=i}while(e?.size===0)},B=t=>{for(let i;i=t._$AM;t=i){let e=i._$AN;if(e===void 0)i._$AN=e=new Set;else if(e.has(t))break;e.add(t),J(i)}};function F(t){this._$AN!==void 0?(y(this),this._$AM=t,B(this)):this._$AM=t}function Y(t,i=!1,e=0){let s=this._$AH,r=this._$AN;if(r!==void 0&&r.size!==0)if(i)if(Array.isArray(s))for(let o=e;o<s.length;o++)g(s[o],!1),y(s[o]);else s!=null&&(g(s,!1),y(s));else g(this,t)}var J=t=>{t.type==N.CHILD&&(t._$AP??=Y,t._$AQ??=F)},b=class extends f{constructor(){super(...arguments),this._$AN=void 0}_$AT(i,e,s){super._$AT(i,e,s),B(this),this.isConnected=i._$AU}_$AO(i,e=!0){i!==this.isConnected&&(this.isConnected=i,i?this.reconnected?.():this.disconnected?.()),e&&(g(this,i),y(this))}setValue(i){if(V(this._$Ct))this._$Ct._$AI(i,this);else{let e=[...this._$Ct._$AH];e[this._$Ci]=i,this._$Ct._$AI(e,this,0)}}disconnected(){}reconnected(){}};var O=2e4,W=A(t=>`Show all (${t} characters)`,t=>`显示全部（${t} 个字符）`),w=class extends b{#e;render(i,e,s){let r=i.length>O&&i!==this.#e,n=l`<button class="button" @click=${()=>{this.#e=i,this.setValue(this.render(i,e,s))}}>${W(s)(i.length.toLocaleString())}</button>`;return l`<pre tabindex="0">${e(r?i.slice(0,O):i)}</pre>${r?n:c}`}},z=$(w);var u=t=>"InputId"in t?t.InputId:t.ApprovalId,x=t=>"SecondPerson"in t&&t.SecondPerson,K=700,I=A({title:t=>`Allow “${t}”?`,model:"Asked by the model",view:"Asked by the app",user:"Asked by you",api:"Asked through the API",destructive:"This tool can change or delete data.",unlabelled:"This tool does not say whether it changes data.",rule:"Your operator requires approval for this tool.",secondPerson:"Waiting for a second person to approve.",asks:t=>`${t} needs something from you`,more:t=>`${t} more waiting`,approve:"Approve",always:"Always allow",deny:"Deny"},{title:t=>`允许“${t}”吗？`,model:"由模型发起",view:"由应用发起",user:"由你发起",api:"通过 API 发起",destructive:"此工具可能修改或删除数据。",unlabelled:"此工具未说明是否会修改数据。",rule:"管理员要求此工具须经批准。",secondPerson:"正在等待另一位审批人批准。",asks:t=>`${t} 需要你的操作`,more:t=>`另有 ${t} 项待处理`,approve:"批准",always:"始终允许",deny:"拒绝"}),d=class extends C{constructor(){super(...arguments);this.conversationId="";this.skipViews=!1;this.locale="en";this.floating=!1;this.pending=[];this.armed=!1;this.error="";this.#e=new Set;this.#i=new Set;this.#a=()=>{this.pending.length&&(this.renderRoot.querySelector(":popover-open")?.hidePopover(),this.#r(),this.requestUpdate())}}#e;#i;#o;#n;#s;connectedCallback(){super.connectedCallback(),this.ownerDocument.addEventListener("casement-display-mode",this.#a,!0),this.hasUpdated&&this.#l()}disconnectedCallback(){super.disconnectedCallback(),this.ownerDocument.removeEventListener("casement-display-mode",this.#a,!0),this.#s?.()}willUpdate(e){(e.has("client")||e.has("conversationId"))&&(this.pending=[],this.#e.clear(),this.#i.clear(),this.#l());let s=this.pending[0]&&u(this.pending[0]);s!==this.#o&&(this.#o=s,this.error="",this.#r())}updated(){this.floating&&this.renderRoot.querySelector("section")?.togglePopover(!0)}#a;#l(){this.#s?.(),this.#s=this.client?.listen(e=>{e.Type==="approval.requested"?this.#d(e.Approval):e.Type==="approval.resolved"?this.#t(e.ApprovalId):e.Type==="input.requested"?this.#d(e.Input):e.Type==="input.resolved"?this.#t(e.InputId):e.Type==="connection"&&e.State==="online"&&this.#u().catch(()=>{})})}async#u(){for(let a of this.pending.filter(x).map(u))this.#i.add(a),this.#t(a);let{client:e,pending:s}=this;if(!e||!s.length)return;let r={ConversationId:this.conversationId},[{ApprovalList:o},{InputList:n}]=await Promise.all([e.call("DescribeApprovalList",r),e.call("DescribeInputList",r)]),p=[...o,...n].map(u);for(let a of s.map(u))p.includes(a)||this.#t(a)}#d(e){this.#i.delete(u(e))&&this.#c(e);let{ConversationId:s,ThreadId:r,MessageId:o}=e,n=this.threadId?r===this.threadId||o&&o===this.messageId:!(this.skipViews&&r);if(s!==this.conversationId||!n||this.#e.has(u(e)))return;this.#e.add(u(e));let p="InputId"in e;(p?_(this,"casement-input",{input:e}):_(this,"casement-approval",{approval:e}))&&(p&&import("./question-DAFPVVYA.js"),this.#c(e))}#c(e){this.pending=[...this.pending,e].sort((s,r)=>Number(x(s))-Number(x(r)))}#t(e){this.pending=this.pending.filter(s=>u(s)!==e)}#r(){this.armed=!1,clearTimeout(this.#n),this.#n=setTimeout(()=>{this.armed=!0},K)}#m(){this.armed||this.#r()}async#h({ApprovalId:e},s,r){this.renderRoot.querySelector("section")?.focus({preventScroll:!0});try{await this.client?.call("ResolveApproval",{ApprovalId:e,Decision:s,Always:r}),this.#t(e)}catch(o){let n=o;n.code==="ResourceNotFound"?this.#t(e):this.error=n.message}}#p(e,s){let r=this.pending.length>1?` · ${I(this.locale).more(this.pending.length-1)}`:c;return l`<div class="head" role="alert">
${D(E)}
<div><strong id="title">${L(e)}</strong><div class="muted">${s}${r}</div></div>
</div>`}#f(e){let s=I(this.locale),r=(o,n,p)=>l`<button class="button ${n}" ?disabled=${!this.armed} @click=${()=>this.#h(e,"approve",p)}>${o}</button>`;return l`
${this.#p(s.title(e.Title),l`${s[e.Origin]} · <code>${e.PluginId} / ${e.ToolName}</code>`)}
<p>${s[e.Reason]} ${e.SecondPerson?l`<strong>${s.secondPerson}</strong>`:c}</p>
${z(e.Arguments,M,this.locale)}
${this.error?l`<p role="alert" class="error">${this.error}</p>`:c}
<footer>
<button class="button" @click=${()=>this.#h(e,"deny")}>${s.deny}</button>
${e.CanAlwaysAllow?r(s.always,"",!0):c}
${e.SecondPerson?c:r(s.approve,"primary")}
</footer>`}#$(e){return l`
${this.#p(I(this.locale).asks(e.PluginId),l`<code>${e.ToolName}</code>`)}
<casement-question .client=${this.client} .input=${e} .armed=${this.armed} .locale=${this.locale}></casement-question>`}render(){let[e]=this.pending;return e?l`
<section role="alertdialog" aria-labelledby="title" tabindex="-1" popover=${this.floating?"manual":c}
@pointerdown=${this.#m}>
${U(u(e),"InputId"in e?this.#$(e):this.#f(e))}
</section>`:c}static{this.styles=[S,T`:host{display:block}section{display:grid;grid-template-columns:minmax(0,1fr);gap:10px;margin:8px 0;padding:14px 16px;border:1px solid color-mix(in srgb,var(--warning) 55%,var(--border));border-radius:var(--radius);outline:none;background:var(--bg);color:var(--text);font-size:.93em;overflow-wrap:anywhere}[popover]{inset:auto 12px 16px;width:auto;max-width:560px;margin:0 auto;box-shadow:var(--shadow)}.head{display:flex;gap:10px}.head .icon{margin-top:2px;color:var(--warning);font-size:1.3em}#title{font-size:1.08em}p{margin:0}pre{max-height:min(180px,22vh);padding:8px 12px;overflow:auto;border-radius:8px;background:var(--surface)}casement-question{max-height:50vh;margin:-3px;padding:3px;overflow:auto}.error{color:var(--danger)}footer{display:flex;flex-wrap:wrap;align-items:center;justify-content:end;gap:8px}button{font-size:1em}button:disabled{pointer-events:none}`]}};h([m({attribute:!1})],d.prototype,"client",2),h([m({attribute:!1})],d.prototype,"conversationId",2),h([m({attribute:!1})],d.prototype,"threadId",2),h([m({attribute:!1})],d.prototype,"messageId",2),h([m({attribute:!1})],d.prototype,"skipViews",2),h([m({attribute:!1})],d.prototype,"locale",2),h([m({attribute:!1})],d.prototype,"floating",2),h([v()],d.prototype,"pending",2),h([v()],d.prototype,"armed",2),h([v()],d.prototype,"error",2);k("casement-approvals",d);export{V as a,re as b,oe as c,H as d,ne as e,ae as f,N as g,$ as h,f as i,b as j,U as k,z as l,K as m,I as n,d as o};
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
